const PATIENCE_SECONDS = 2;

const NO_ANSWER = new Error(`The audit trail's database did not answer within ${PATIENCE_SECONDS} seconds.`);

/** For those who watch the server, and need an answer most when its database gives none. The work itself goes on. */
export function promptly<Result>(work: Promise<Result>): Promise<Result> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(reject, PATIENCE_SECONDS * 1000, NO_ANSWER);
    work.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}
