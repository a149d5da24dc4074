// Telling Go that the page has changed: of the first change at once, and of a stream of them after each rest.
{
  const REST_MILLISECONDS = 50;
  let resting = false;
  let missed = false;
  const report = () => {
    missed = resting;
    if (resting) return;
    resting = true;
    globalThis.pageChanged?.("");
    setTimeout(() => {
      resting = false;
      if (missed) report();
    }, REST_MILLISECONDS);
  };
  new MutationObserver(report).observe(document, { subtree: true, childList: true, attributes: true });
  document.addEventListener("readystatechange", () => globalThis.pageChanged?.(""));
}
