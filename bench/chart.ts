import type { Summary } from './summary.ts';

const [LABEL_WIDTH, BAR_WIDTH, ROW] = [110, 480, 26];

/** One workload's first figure as an SVG bar chart, legible on a light or a dark page. */
export function drawChart({ title, rows }: Summary): string {
  const bars = rows
    .flatMap(({ contender, figures: [figure] }) => (figure && contender !== 'direct' ? { contender, ...figure } : []))
    .toSorted((a, b) => b.median - a.median);
  const heading = `${bars[0]?.unit} on one core: ${title}`;
  const shapes = bars.map(({ contender, median }, index) => {
    const [y, width] = [40 + index * ROW, Math.round((median / (bars[0]?.median ?? 1)) * BAR_WIDTH)];
    return `<text x="${LABEL_WIDTH - 10}" y="${y + 14}" text-anchor="end">${contender}</text>
<rect x="${LABEL_WIDTH}" y="${y}" width="${width}" height="18" fill="${contender === 'standin' ? '#2f6fed' : '#b4bcc8'}"/>
<text x="${LABEL_WIDTH + width + 8}" y="${y + 14}">${Math.round(median).toLocaleString('en-US')}</text>`;
  });
  const size = `width="${LABEL_WIDTH + BAR_WIDTH + 80}" height="${50 + bars.length * ROW}"`;
  return `<svg xmlns="http://www.w3.org/2000/svg" ${size} font-family="sans-serif" font-size="13" fill="#1c2430">
<title>${heading}</title>
<rect ${size} fill="#fff"/>
<text x="12" y="22" font-weight="bold">${heading}</text>
${shapes.join('\n')}
</svg>
`;
}
