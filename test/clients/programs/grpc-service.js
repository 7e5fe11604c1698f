const method = (name, streaming) => ({
  path: `/mock.Echo/${name}`,
  requestStream: streaming,
  responseStream: streaming,
  requestSerialize: Buffer.from,
  requestDeserialize: String,
  responseSerialize: Buffer.from,
  responseDeserialize: String,
});

/** Messages are plain text, so no client needs generated code. */
export const ECHO_SERVICE = { single: method('Single', false), chat: method('Chat', true) };
