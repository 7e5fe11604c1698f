import { codeOf, invalid, type StandinError } from '../errors.ts';

/** Node reads some hundreds of modules at once. It has raised the soft limit to the hard one by itself. */
const ENOUGH = 1024;
/** A `package.json` that cannot be opened is reported as missing. */
const SYMPTOM = /^(EMFILE|(ERR_)?MODULE_NOT_FOUND|ERR_DLOPEN_FAILED)$/;

/** The real cause, if a command failed because of `ulimit -n`. */
export function tooFewDescriptors(error: unknown): StandinError | undefined {
  if (!SYMPTOM.test(codeOf(error) ?? '')) return undefined;
  const { userLimits } = process.report.getReport() as { userLimits?: { open_files: { soft: number | string } } };
  const limit = Number(userLimits?.open_files.soft);
  if (!(limit < ENOUGH)) return undefined;
  return invalid(
    'too_few_descriptors',
    `This process may have only ${limit} open files, and Standin needs ${ENOUGH}.`,
    'Raise the hard limit (`ulimit -n`, LimitNOFILE in systemd, --ulimit nofile in Docker), and try again.',
  );
}
