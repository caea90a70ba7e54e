import { UnusableSource } from './manifests.ts';

/** What is left of a variable whose value is not in the manifests. */
export const UNRESOLVED = /\$[({\w]/;

/** A controller's flags, read as its library reads them. */
export class Flags {
  readonly #given: { name: string; value: string | undefined; next: string | undefined }[];

  constructor(words: string[]) {
    this.#given = words.flatMap((word, index) => {
      const [, name, value] = /^--([\w-]+)(?:=([^]*))?$/.exec(word) ?? [];
      return name === undefined ? [] : [{ name: name.replaceAll('_', '-'), value, next: words[index + 1] }];
    });
  }

  /** As it is written, variables and all. The last one wins. */
  written(name: string): string | undefined {
    return this.#all(name).at(-1);
  }

  text(name: string): string | undefined {
    return resolved(name, this.written(name));
  }

  /** A list adds up over repeats. */
  list(name: string): string[] {
    return this.#all(name).flatMap((value) => resolved(name, value).split(',').filter(Boolean));
  }

  /** A switch never takes the next word as its value. */
  isOn(name: string): boolean | undefined {
    const flag = this.#given.findLast((one) => one.name === name);
    if (!flag) return undefined;
    const value = resolved(name, flag.value ?? 'true');
    if (/^(1|t|T|true|True|TRUE)$/.test(value)) return true;
    if (/^(0|f|F|false|False|FALSE)$/.test(value)) return false;
    throw new UnusableSource(`The controller would not start: --${name}=${value} is neither true nor false.`);
  }

  #all(name: string): string[] {
    return this.#given.filter((one) => one.name === name).map(({ value, next }) => value ?? next ?? '');
  }
}

function resolved<T extends string | undefined>(name: string, value: T): T {
  if (value === undefined || !UNRESOLVED.test(value)) return value;
  throw new UnusableSource(
    `The controller's --${name}=${value} decides what it needs, and the variable has no value in the manifests. ` +
      'Add the ConfigMap or Secret that holds it, or write the value out.',
  );
}
