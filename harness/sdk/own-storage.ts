import { z } from 'zod';

export const accessModes = ['ReadWriteOnce', 'ReadWriteOncePod', 'ReadWriteMany', 'ReadOnlyMany'] as const;

const texts = z.record(z.string(), z.string());

/** What a target says of one of its StorageClasses or CSI plugins, where the cluster's objects cannot. */
export const ownSettingsSchema = z
  .object({
    accessModes: z
      .array(z.enum(accessModes))
      .refine(
        (modes) => modes.includes('ReadWriteOnce') || modes.includes('ReadWriteMany'),
        'Include ReadWriteOnce or ReadWriteMany: most checks need one of them.',
      )
      .describe('The access modes that it promises. Default: ReadWriteOnce.'),
    volumeModes: z
      .array(z.enum(['Filesystem', 'Block']))
      .refine((modes) => modes.includes('Filesystem'), 'Include Filesystem: most checks need it.')
      .describe('The volume modes that it promises. Default: Filesystem.'),
    snapshotClass: z
      .union([z.string().min(1), z.literal(false)])
      .describe(
        "The VolumeSnapshotClass to use, or `false` for no snapshots. Default: its driver's only or default one.",
      ),
    clone: z.boolean().describe('Whether it promises to clone volumes. Default: no.'),
    parameters: texts.describe('The `parameters` of each volume.'),
    secrets: texts.describe('The `secrets` of each volume. They are redacted in all output.'),
  })
  .partial();
export type OwnSettings = z.infer<typeof ownSettingsSchema>;
