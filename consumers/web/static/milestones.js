// A run's milestones, as marks on its timeline and as a panel. Both show the newest scorecard's.

import { h } from "./dom.js";
import * as format from "./format.js";
import { panel } from "./parts.js";

const isOwn = ({ reached, inherited }) => reached && !inherited;

/** A mark for each turn in which milestones were reached. */
export function marks({ milestones }) {
  const byTurn = Map.groupBy(milestones.filter(isOwn), ({ turn }) => turn);
  const text = (found) => found.map(({ name }) => name).join("; ");
  return [...byTurn].map(([turn, found]) => ({ turn, text: text(found), tone: "milestone" }));
}

function when(one, card) {
  if (one.inherited) return "before the fork";
  if (!one.reached) return one.reached === null ? "unknown" : "not reached";
  const clock = one.game_seconds !== null && format.duration(one.game_seconds);
  const cost = card.is_model && one.cost_usd !== null && format.cost(one.cost_usd, [one]);
  return [`turn ${format.number(one.turn)}`, clock, cost].filter(Boolean).join(" · ");
}

/** Every milestone. One that the run reached is a button that goes to its turn. */
export function list({ now: { card }, turn, go }) {
  if (!card.milestones.length) return null;
  const item = (one) => {
    const body = [h("b", one.name), h("span.soft", when(one, card))];
    const props = { class: one.reached && "reached", title: one.when };
    if (!isOwn(one)) return h("li", h("div", props, body));
    const onclick = () => {
      go(one.turn);
      document.querySelector(".stage").scrollIntoView({ block: "nearest" });
    };
    const link = { "aria-current": one.turn === turn && "true", onclick };
    return h("li", h("button", { ...props, ...link }, body));
  };
  const share = `${card.milestones.filter(({ reached }) => reached).length} of ${card.milestones.length}`;
  return panel("milestones", "Milestones", share, h("ol", card.milestones.map(item)));
}
