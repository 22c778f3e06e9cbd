// Fills in page.html.

// Each charge, and the lesson that is mainly about it.
/** @type {Record<Charge, [string, string]>} */
const charges = {
  blocks: ["XA blocks when its coordinator fails", "blocking"],
  holds_locks: ["XA holds locks too long", "lock-hold"],
  loses_concurrency: ["Strict ACID must lose concurrency", "serialization"],
  no_long_transactions: ["XA does not suit long transactions", "long"],
};
const answers = { yes: "Yes", no: "No", too_close: "Too close" };

/** @type {(chapter: Chapter, text: string) => HTMLElement} */
const linkTo = (chapter, text) =>
  Object.assign(element("a", text), { href: `#lesson-${chapter.number}` });

/** @type {(verdict: Verdict, ...more: (Node | string)[]) => HTMLElement} */
const verdictOf = (verdict, ...more) => element("div.verdict",
  element(`span.answer.${verdict.answer}`, answers[verdict.answer]),
  element("div", verdict.question, element("span.note", verdict.evidence, ...more)));

/** @type {(verdicts: Verdict[], lesson: string) => string} */
const findingOf = (verdicts, lesson) => {
  const [yes, no, close] = Object.keys(answers)
    .map((answer) => verdicts.filter((verdict) => verdict.answer === answer).length);
  const absent = results.chapters.some((chapter) => chapter.name === lesson)
    ? "" : ` The lesson “${lesson}” was not run.`;
  if (verdicts.length === 0) {
    return `Not tested.${absent}`;
  }
  if (close === verdicts.length) {
    return `Too close to tell.${absent}`;
  }
  const finding = yes === 0 ? "Not upheld" : no === 0 ? "Upheld" : "Partly upheld";
  const doubt = close > 0 ? `, with ${close} of ${verdicts.length} too close to tell` : "";
  return `${finding} in this run${doubt}.${absent}`;
};

/** @type {(entry: [string, [string, string]]) => HTMLElement} */
const chargeOf = ([charge, [title, lesson]]) => {
  const found = results.chapters.flatMap((chapter) => chapter.findings.verdicts
    .filter((verdict) => verdict.charge === charge).map((verdict) => ({ chapter, verdict })));
  return element("section.charge",
    element("h3", `“${title}”`),
    element("p.finding", findingOf(found.map(({ verdict }) => verdict), lesson)),
    ...found.map(({ chapter, verdict }) =>
      verdictOf(verdict, " ", linkTo(chapter, `Lesson\u00a0${chapter.number}`))));
};

/** @type {(title: string, parts: HTMLElement[]) => HTMLElement[]} */
const headed = (title, parts) => (parts.length > 0 ? [element("h3", title), ...parts] : []);

/** @type {(chapter: Chapter) => HTMLElement} */
const lessonOf = (chapter) => Object.assign(element("section",
  element("h2", `${chapter.number}. ${chapter.title}`),
  element("p.prediction", element("strong", "Predict first. "), chapter.prediction),
  ...figuresOf(chapter),
  ...headed("Why", [element("p", chapter.findings.explanation)]),
  ...headed("Verdicts", chapter.findings.verdicts.map((verdict) => verdictOf(verdict))),
  ...headed("Caveats", chapter.findings.caveats.map((caveat) => element("p.note", caveat))),
  ...headed(`Repeat it (${figure(chapter.seconds)} s)`, [element("pre", chapter.command)]),
), { id: `lesson-${chapter.number}` });

/** @type {(id: string, children: (Node | string)[]) => void} */
const fill = (id, children) => {
  const slot = /** @type {HTMLElement} */ (document.getElementById(id));
  slot.append(...children);
  slot.hidden = children.length === 0;
};

fill("ending", {
  complete: [],
  unfinished: ["This run was interrupted, or is still going. Only its finished lessons are shown."],
  failed: [`This run failed. Only its finished lessons are shown.\n${results.failure}`],
}[results.ending]);
fill("charges", Object.entries(charges).map(chargeOf));
fill("contents", results.chapters.map((chapter) =>
  Object.assign(element("li", linkTo(chapter, chapter.title)), { value: chapter.number })));
fill("lessons", results.chapters.map(lessonOf));
fill("facts", results.setup.flatMap(({ name, value }) =>
  [element("dt", name), element("dd", value)]));
