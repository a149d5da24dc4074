// Tells the driver that a person has acted. It says only that there was a key stroke, never which.
for (const type of ["pointerdown", "keydown", "paste"]) {
  addEventListener(
    type,
    (event) => {
      const hasModifier = event.ctrlKey || event.metaKey || event.altKey;
      const isCommand = type === "keydown" && hasModifier;
      if (event.isTrusted && !isCommand) personTouched("");
    },
    true,
  );
}
