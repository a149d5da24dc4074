// Chrome tells of a write to localStorage a moment late, and not at all if the
// page has left by then. So each top document reports it on arriving and leaving.
if (window === top && location.protocol.startsWith("http")) {
  const report = () => {
    try {
      storageSeen(JSON.stringify({ origin: location.origin, entries: Object.entries(localStorage) }));
    } catch {
      // A sandboxed document has no storage.
    }
  };
  report();
  addEventListener("pagehide", report);
  globalThis.navigation?.addEventListener("navigate", (event) => {
    // The microtask runs once the script that navigates has ended.
    if (!event.destination.sameDocument) queueMicrotask(report);
  });
}
