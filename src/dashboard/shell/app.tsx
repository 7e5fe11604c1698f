import { session } from '../api/session.ts';
import { usePlace } from '../router.ts';
import { Shell } from './shell.tsx';
import { SignIn } from './sign-in.tsx';

export function App() {
  const place = usePlace();
  const signedIn = session.useValue() !== undefined;
  if (place.section === 'sign-in') return <SignIn code={place.params.code} />;
  return signedIn ? <Shell place={place} /> : <SignIn />;
}
