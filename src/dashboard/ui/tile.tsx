/** A name's initial, in a colour of its own. Vendors' logos would have to come from outside. */
export function Tile({ name }: { name: string }) {
  const hue = [...name.toLowerCase()].reduce((sum, letter) => (sum * 31 + letter.charCodeAt(0)) % 360, 0);
  return <span className="tile initial" aria-hidden data-initial={name[0]} style={{ '--hue': hue } as object} />;
}

export const NameLink = ({ name, href }: { name: string; href: string }) => (
  <a className="row-link named" href={href}>
    <Tile name={name} />
    <span>{name}</span>
  </a>
);
