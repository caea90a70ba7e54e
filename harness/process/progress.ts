/** Where long work says what it is doing. */
export interface Progress {
  /** Shows `title` while `work` runs, and then how long it took. */
  task<T>(title: string, work: () => Promise<T>): Promise<T>;
  /** One line that stays. */
  say(line: string): void;
}
