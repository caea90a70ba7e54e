import type { Command } from 'commander';
import { program } from '../../harness/cli/program.ts';
import { code, table, type Tables } from './markdown.ts';

const help = program.createHelp();

function section(command: Command): string[] {
  const words = command.registeredArguments.flatMap((argument) => {
    const meaning = help.argumentDescription(argument);
    return meaning === '' ? [] : [[code(argument.name()), meaning]];
  });
  const flags = command.options.map((option) => [code(option.flags), help.optionDescription(option)]);
  return [
    `### ${command.name()}`,
    `${code(help.commandUsage(command))}: ${command.description()}`,
    table(['Argument', 'Meaning'], [...words, ...flags]),
  ];
}

export const commandTables: Tables = { commands: program.commands.flatMap(section) };
