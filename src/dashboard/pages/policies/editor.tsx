import { AS_TYPED } from '../../ui/fields.tsx';

interface Props {
  text: string;
  faultyLine: number | undefined;
  onChange(text: string): void;
}

/** A plain text area beside its line numbers. It grows with the text, so the two cannot scroll apart. */
export function Editor({ text, faultyLine, onChange }: Props) {
  const lines = Array.from(text.split('\n'), (_, index) => index + 1);
  return (
    <div className="editor">
      <div className="lines" aria-hidden>
        {lines.map((line) => (
          <div key={line} className={line === faultyLine ? 'bad' : undefined}>
            {line}
          </div>
        ))}
      </div>
      <textarea
        {...AS_TYPED}
        aria-label="Policy in YAML"
        aria-invalid={Boolean(faultyLine)}
        wrap="off"
        rows={lines.length + 1}
        value={text}
        onChange={({ target }) => onChange(target.value)}
      />
    </div>
  );
}
