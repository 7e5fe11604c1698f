import type { ReactNode } from 'react';
import { useAction } from '../api/queries.ts';
import { Failure } from './notice.tsx';

/** Gives a field's text by its name, and nothing for one that is absent or unchecked. */
export type Fields = (name: string) => string;

interface FormProps {
  submit: string;
  danger?: boolean;
  onSubmit(field: Fields): Promise<unknown>;
  onCancel?(): void;
  children?: ReactNode;
}

/** Its fields are read when it is sent. React would copy a controlled field's value, such as a key, into the markup. */
export function Form({ submit, danger, onSubmit, onCancel, children }: FormProps) {
  const { mutate, isPending, error } = useAction((form: HTMLFormElement) => {
    const data = new FormData(form);
    return onSubmit((name) => data.getAll(name).join(' '));
  });
  return (
    <form
      className="stack"
      autoComplete="off"
      onSubmit={(event) => {
        event.preventDefault();
        if (!isPending) mutate(event.currentTarget);
      }}
    >
      {children}
      <Failure error={error} />
      <div className="row end">
        {onCancel && (
          <button type="button" className="button" onClick={onCancel}>
            Cancel
          </button>
        )}
        <button type="submit" className={`button ${danger ? 'danger' : 'primary'}`} aria-busy={isPending}>
          {submit}
        </button>
      </div>
    </form>
  );
}
