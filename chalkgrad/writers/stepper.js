// Steps through the equations below each graph, lighting each one with its node and edges.
(() => {
  const tours = [];
  for (const element of document.querySelectorAll(".graph, [data-focus]")) {
    if (element.matches(".graph")) tours.push({ graph: element, steps: [] });
    else tours.at(-1)?.steps.push(element);
  }
  const walkable = tours.filter((tour) => tour.steps.length);
  let current = null;
  let position = -1;

  function stop() {
    for (const lit of document.querySelectorAll(".lit")) lit.classList.remove("lit");
    if (!current) return;
    current.drawing.classList.remove("docked");
    current.graph.style.minHeight = current.status.textContent = "";
    current.close.hidden = true;
    current = null;
  }

  function show(tour, number) {
    stop();
    current = tour;
    position = Math.max(0, Math.min(number, tour.steps.length - 1));
    const step = tour.steps[position];
    const edges = JSON.parse(step.dataset.edges);
    // Hold the graph's place, so that the page does not jump when it docks.
    tour.graph.style.minHeight = `${tour.graph.offsetHeight}px`;
    tour.drawing.classList.add("docked");
    tour.status.textContent = `Step ${position + 1} of ${tour.steps.length}`;
    tour.close.hidden = false;
    step.classList.add("lit");
    for (const part of tour.graph.querySelectorAll("g")) {
      const isNode = part.dataset.node === step.dataset.focus;
      part.classList.toggle("lit", isNode || edges.includes(part.dataset.edge));
      if (isNode) part.scrollIntoView({ block: "nearest", inline: "center" });
    }
    step.scrollIntoView();
  }

  const move = (tour, by) => show(tour, tour === current ? position + by : 0);

  for (const tour of walkable) {
    tour.drawing = tour.graph.querySelector(".drawing");
    tour.drawing.insertAdjacentHTML(
      "beforeend",
      `<div class="controls"><button>← Back</button><button>Next step →</button>
       <span role="status"></span> <button hidden>Close</button></div>`,
    );
    const [back, next, close] = tour.drawing.querySelectorAll("button");
    Object.assign(tour, { close, status: tour.drawing.querySelector("[role=status]") });
    back.onclick = () => move(tour, -1);
    next.onclick = () => move(tour, 1);
    close.onclick = stop;
  }

  document.addEventListener("keydown", (event) => {
    if (event.key === "Escape") stop();
    const by = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!by || !walkable.length || event.altKey || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    const distance = (tour) => Math.abs(tour.graph.getBoundingClientRect().top);
    move(current ?? walkable.reduce((a, b) => (distance(b) < distance(a) ? b : a)), by);
  });
})();
