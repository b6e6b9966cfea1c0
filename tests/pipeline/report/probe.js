// Measures the page in each frame, and prints what is wrong with it.
function faults(frame) {
  const view = frame.contentWindow, page = view.document;
  const box = element => element.getBoundingClientRect();
  const shown = selector => [...page.querySelectorAll(selector)].filter(e => box(e).width > 0);
  const width = page.documentElement.clientWidth, found = [];
  const note = (what, elements) =>
    elements.length && found.push(`${what}: ${elements[0].textContent.slice(0, 60)}`);
  const overlap = (a, b) =>
    a.left < b.right && b.left < a.right && a.top + 2 < b.bottom && b.top + 2 < a.bottom;

  note("off the page", shown("td, th, math, pre, svg, p, li").filter(e => box(e).right > width + 1));
  note("out of its box", shown("math").filter(e => box(e).right > box(e.closest(".equation")).right + 1));
  note("too small", shown("div.typeset").filter(e => parseFloat(view.getComputedStyle(e).fontSize) < 10));
  note("not stacked", shown("mfrac").filter(f => box(f.children[0]).bottom > box(f.children[1]).top + 1));
  note("dead link", shown("a").filter(a => !page.querySelector(a.getAttribute("href"))));
  for (const svg of shown("svg")) {
    const labels = [...svg.querySelectorAll("text")], frame = box(svg);
    note("ticks collide", labels.filter(a => labels.some(b => a !== b && overlap(box(a), box(b)))));
    note("tick cut", labels.filter(e => box(e).left < frame.left - 1 || box(e).right > frame.right + 1));
  }
  if (frame.name === "print") return found;

  for (const equation of shown(".equation")) {
    view.getSelection().selectAllChildren(equation);
    const text = equation.querySelector(".source").textContent;
    note("copies as tokens", view.getSelection().toString().trim() === text ? [] : [equation]);
  }
  for (const dot of shown("#t0 svg circle")) {
    dot.scrollIntoView({ block: "center" });
    const at = box(dot), hit = page.elementFromPoint(at.left + at.width / 2, at.top + at.height / 2);
    note("a neighbour opens", hit === dot ? [] : [dot.parentNode]);
  }
  if (!page.querySelector("#t0-2")) return found;
  view.location.hash = "#t0-2";
  note("does not open alone", shown(".front li").map(e => e.id).join() === "t0-2" ? [] : [page.body]);
  return found;
}

onload = () => {
  const frames = [...document.querySelectorAll("iframe")];
  const result = "FAULTS" + JSON.stringify(Object.fromEntries(frames.map(f => [f.name, faults(f)])));
  document.body.textContent = result + "\n";
  window.dump?.(result + "\n");
};
