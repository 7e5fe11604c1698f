/** One line that is rewritten in place. Only a terminal gets it, so that logs and pipes stay clean. */
export async function withProgress<Result>(
  wanted: boolean,
  work: (show: (text: string) => void) => Promise<Result>,
): Promise<Result> {
  const show = (text: string): void => {
    if (wanted && process.stderr.isTTY) process.stderr.write(`\r\x1b[K${text}`);
  };
  try {
    return await work(show);
  } finally {
    show('');
  }
}
