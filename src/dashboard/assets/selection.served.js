// The tools table: one checkbox for all its rows, and a count of what is selected and changed.
const all = document.getElementById("select-all");
const matching = document.querySelector("input[name=matching]");
const counter = document.getElementById("selected");

if (all instanceof HTMLInputElement && all.form && counter) {
  /** @type {HTMLInputElement[]} */
  const boxes = Array.from(all.form.querySelectorAll("input[name=tool]"));
  /** @type {HTMLSelectElement[]} */
  const menus = Array.from(all.form.querySelectorAll("select.treatment"));
  const tally = () => {
    const chosen = boxes.filter(({ checked }) => checked).length;
    const changed = menus.filter(({ value }) => value !== "").length;
    all.checked = chosen === boxes.length;
    all.indeterminate = chosen > 0 && !all.checked;
    const selected = matching instanceof HTMLInputElement && matching.checked ? matching.dataset.count : chosen;
    counter.textContent = [selected && `${selected} selected`, changed > 0 && `${changed} not saved`]
      .filter(Boolean)
      .join(", ");
  };
  all.form.addEventListener("change", ({ target }) => {
    if (target === all) for (const box of boxes) box.checked = all.checked;
    // "All that match" ticks every row, and unticking any row turns it off.
    if (matching instanceof HTMLInputElement) {
      if (target === matching) for (const box of boxes) box.checked = matching.checked;
      else if (boxes.some((box) => (target === box || target === all) && !box.checked)) matching.checked = false;
    }
    tally();
  });
  tally();
}
