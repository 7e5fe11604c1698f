import { invalid } from '../errors.ts';
import type { Plaintext } from '../redact/plaintext.ts';
import { MIN_SECRET_BYTES } from '../redact/spellings.ts';
import { parsePlaceholder, placeholderFor } from './placeholders.ts';
import { DEFAULT_SLOTS, type Slot } from './slots.ts';

interface Slotted {
  readonly slots: readonly Slot[];
  readonly overrides: readonly { readonly slots?: readonly Slot[] | undefined }[];
}

const MAX_SECRET_BYTES = 16 * 1024;

export const effectiveSlots = ({ slots }: Slotted): readonly Slot[] => (slots.length > 0 ? slots : DEFAULT_SLOTS);

/** Messages give the position of a fault, never the text around it. */
export function checkSlotValue(value: Plaintext, name: string, settings: Slotted): void {
  const bytes = value.reveal();
  const refuse = (cause: string, fix: string): never => {
    throw invalid('invalid_value', `The value for "${name}" ${cause}.`, fix);
  };
  if (bytes.length < MIN_SECRET_BYTES)
    refuse(`is under ${MIN_SECRET_BYTES} bytes, too short to be scrubbed safely`, 'Use a longer key.');
  if (bytes.length > MAX_SECRET_BYTES) refuse(`is over ${MAX_SECRET_BYTES} bytes`, 'Give the key alone.');
  if (parsePlaceholder(bytes) || placeholderFor(name).includes(bytes.toLowerCase())) {
    refuse('is a placeholder, or part of its own name', 'Give the real key.');
  }
  for (const slot of [...effectiveSlots(settings), ...settings.overrides.flatMap(({ slots }) => slots ?? [])]) {
    if (slot.type !== 'header' && slot.type !== 'basic') continue;
    const place = slot.type === 'header' ? `the ${slot.name} header` : 'Basic auth in the Authorization header';
    const control = bytes.search(/[^ -~\x80-\xff]/);
    if (control >= 0) {
      const what =
        { '\r': 'a carriage return (CR)', '\n': 'a line feed (LF)', '\0': 'a NUL' }[bytes.charAt(control)] ??
        'a control character';
      refuse(`has ${what} at byte ${control + 1}, which cannot go in ${place}`, 'Give the key alone, on one line.');
    }
    if (slot.type === 'header' && /^ | $/.test(bytes))
      refuse(`starts or ends with a space, which ${place} would lose`, 'Remove the space.');
    if (slot.type === 'basic' && slot.half === 'user' && bytes.includes(':')) {
      refuse('has a colon, which cannot go in the user half of Basic auth', 'Use the password half.');
    }
  }
}
