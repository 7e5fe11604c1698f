import { type ComponentProps, type ReactNode, useId } from 'react';

interface Labelled {
  label: string;
  hint?: ReactNode;
}

type Ids = { id: string; 'aria-describedby': string | undefined };

function Field({ label, hint, children }: Labelled & { children(ids: Ids): ReactNode }) {
  const id = useId();
  return (
    <div className="field">
      <label htmlFor={id}>{label}</label>
      {children({ id, 'aria-describedby': hint ? `${id}-hint` : undefined })}
      {hint && (
        <p id={`${id}-hint`} className="muted">
          {hint}
        </p>
      )}
    </div>
  );
}

/** A browser may send what it checks the spelling of to its vendor. */
export const AS_TYPED = { spellCheck: false, autoCapitalize: 'off', autoCorrect: 'off', autoComplete: 'off' };

export const TextField = ({ label, hint, ...input }: Labelled & ComponentProps<'input'>) => (
  <Field label={label} hint={hint}>
    {(ids) => <input {...ids} {...AS_TYPED} {...input} />}
  </Field>
);

/** A password manager must neither save a key nor fill in a saved admin token, which would go to the secret's host. */
export const KeyField = (props: Labelled & ComponentProps<'input'>) => (
  <TextField type="password" autoComplete="one-time-code" {...props} />
);

export const LinesField = ({ label, hint, ...input }: Labelled & ComponentProps<'textarea'>) => (
  <Field label={label} hint={hint}>
    {(ids) => <textarea rows={3} {...ids} {...AS_TYPED} {...input} />}
  </Field>
);

export const Options = ({ values }: { values: readonly string[] }) =>
  values.map((value) => <option key={value}>{value}</option>);

export const SelectField = ({ label, hint, ...select }: Labelled & ComponentProps<'select'>) => (
  <Field label={label} hint={hint}>
    {(ids) => <select {...ids} {...select} />}
  </Field>
);

export const CheckField = ({ label, hint, ...input }: Labelled & ComponentProps<'input'>) => (
  <label className="check">
    <input type="checkbox" {...input} />
    <span>
      {label}
      {hint && <span className="muted">{hint}</span>}
    </span>
  </label>
);
