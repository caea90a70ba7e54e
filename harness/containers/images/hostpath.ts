import { officialPrograms } from './official.ts';
import { together } from '../../process/command.ts';
import type { Engine } from '../engine.ts';
import type { Image } from './image.ts';
import { officialImage } from './store.ts';

/** csi-hostpath and its registrar, which are never built: they are pulled, loaded, or in the engine already. */
export async function hostpathImages(engine: Engine): Promise<{ driver: Image; registrar: Image } | undefined> {
  const [driver, registrar] = await together([
    officialImage(engine, officialPrograms['csi-hostpath']),
    officialImage(engine, officialPrograms['csi-registrar']),
  ]);
  return typeof driver === 'string' || typeof registrar === 'string' ? undefined : { driver, registrar };
}
