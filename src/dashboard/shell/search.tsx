import { SearchIcon } from 'lucide-react';
import { useEffect, useState } from 'react';
import { Dialog } from '../ui/dialog.tsx';
import { Palette } from './palette.tsx';

export function Search() {
  const [open, setOpen] = useState(false);
  useEffect(() => {
    const onKey = (event: KeyboardEvent) => {
      if (event.key !== 'k' || !(event.metaKey || event.ctrlKey)) return;
      event.preventDefault();
      setOpen(true);
    };
    addEventListener('keydown', onKey);
    return () => removeEventListener('keydown', onKey);
  }, []);
  return (
    <>
      <button type="button" className="button search" onClick={() => setOpen(true)}>
        <SearchIcon />
        <span>Go to</span>
        <kbd className="extra">{navigator.platform.startsWith('Mac') ? '⌘K' : 'Ctrl K'}</kbd>
      </button>
      {open && (
        <Dialog title="Go to" kind="palette" onClose={() => setOpen(false)}>
          <Palette onChosen={() => setOpen(false)} />
        </Dialog>
      )}
    </>
  );
}
