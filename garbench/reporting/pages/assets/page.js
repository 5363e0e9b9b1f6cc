// The first click puts the best first, and the next reverses. Each group of rows is sorted apart,
// so that a flagged row never rises to the top, and cells without a value stay last.
for (const header of document.querySelectorAll(".board th:has(button)")) {
  header.addEventListener("click", () => {
    const before = header.getAttribute("aria-sort");
    const descending = before ? before === "ascending" : header.firstChild.textContent.endsWith("↑");
    for (const other of header.parentElement.cells) other.removeAttribute("aria-sort");
    header.setAttribute("aria-sort", descending ? "descending" : "ascending");

    const compare = (first, second) => {
      const [a, b] = [first, second].map((row) => row.cells[header.cellIndex]);
      const [hasA, hasB] = [a, b].map((cell) => "value" in cell.dataset);
      if (hasA !== hasB) return hasB - hasA;
      const order = hasA ? a.dataset.value - b.dataset.value : a.textContent.localeCompare(b.textContent);
      return descending ? -order : order;
    };
    for (const body of header.closest("table").tBodies) body.append(...[...body.rows].sort(compare));
  });
}

// A link to a folded board opens it.
const unfold = () => document.getElementById(location.hash.slice(1))?.setAttribute("open", "");
addEventListener("hashchange", unfold);
unfold();
