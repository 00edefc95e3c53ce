// Cell renderers for app/components/grid.py.
window.dashAgGridComponentFunctions = {
  RowLink({ value, data }) {
    if (!data.address) return value;
    const onClick = (event) => {
      if (event.ctrlKey || event.metaKey || event.shiftKey) return;
      event.preventDefault();
      marrowmap.goTo(data.address);
    };
    return React.createElement("a", { href: data.address, onClick }, value);
  },
};

// The grid keeps the keyboard's focus on cells, so Enter has to follow a cell's link.
document.addEventListener("keydown", ({ key, target }) => {
  if (key === "Enter" && target.matches(".ag-cell")) target.querySelector("a")?.click();
});
