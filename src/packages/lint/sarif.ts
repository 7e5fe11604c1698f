import { VERSION } from '../../version.ts';
import type { Finding } from './findings.ts';
import { RULES } from './rules.ts';

/** SARIF 2.1.0. `pathOf` gives a file's path from where the command was run, which is what CI services look for. */
export function toSarif(findings: readonly Finding[], pathOf: (file: string) => string): object {
  const rules = Object.entries(RULES).map(([id, { severity, summary, fix }]) => ({
    id,
    shortDescription: { text: summary },
    help: { text: fix },
    defaultConfiguration: { level: severity },
  }));
  const results = findings.map(({ rule, severity, file, line, message, value }) => ({
    ruleId: rule,
    level: severity,
    // Square brackets would make a link of a package's text.
    message: { text: `${message}${value ? ` (${value})` : ''}`.replace(/[[\]]/g, '\\$&') },
    locations: [
      {
        physicalLocation: {
          artifactLocation: { uri: pathOf(file).split('/').map(encodeURIComponent).join('/') },
          region: { startLine: line },
        },
      },
    ],
  }));
  return {
    $schema: 'https://json.schemastore.org/sarif-2.1.0.json',
    version: '2.1.0',
    runs: [{ tool: { driver: { name: 'Standin', version: VERSION, rules } }, results }],
  };
}
