import type { Check } from '../harness/sdk/index.ts';
import { checks as acl } from './acl/index.ts';
import { checks as attach } from './attach/index.ts';
import { checks as cloud } from './cloud/index.ts';
import { checks as nodeAuth } from './node-auth/index.ts';
import { checks as ownership } from './ownership/index.ts';
import { checks as upgrade } from './upgrade/index.ts';

export const allChecks: Check[] = [...attach, ...ownership, ...nodeAuth, ...cloud, ...acl, ...upgrade];
