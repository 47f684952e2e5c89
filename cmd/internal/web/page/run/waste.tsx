// What a change to the script would save.

import { cost, count } from '../format.ts'
import { Card } from '../parts.tsx'
import type { Waste } from '../types.ts'

export const Wasted = ({ waste }: { waste: Waste[] }) => (
  <Card title="What could be saved" id="waste">
    {waste.map(({ what, cure, tokens, costUsd }, i) => (
      <div key={i} class="field">
        <p>
          <strong>About {costUsd === null ? count(tokens, 'token') : cost(costUsd)}.</strong> {what}
        </p>
        <p class="muted">{cure}</p>
      </div>
    ))}
  </Card>
)
