// A JupyterLab extension that announces each changed verdict of `check` to a screen reader.
//
// A live region in a cell's output would not do. A rerun replaces the output, and a screen reader
// reports only changes to a region that already exists.
(() => {
  const MAX_ANNOUNCEMENTS = 20;

  function activate(app) {
    const region = document.createElement("div");
    region.className = "nbsim-verdicts jp-sr-only";
    region.role = "log"; // each added line is read, so one verdict never interrupts another
    region.ariaLive = "polite";
    document.body.append(region);

    const watchedSessions = new WeakSet();
    function watchCurrentNotebook() {
      const session = app.shell.currentWidget?.sessionContext;
      if (!session || watchedSessions.has(session)) return;
      watchedSessions.add(session);
      const announcementsById = new Map();
      session.iopubMessage.connect((_, message) => {
        const record = message.content.metadata?.nbsim_check; // see checks/feedback.py
        if (!record) return;
        const textContent = `${record.label} ${record.text}`.trim();
        if (announcementsById.get(record.id) === textContent) return;
        announcementsById.set(record.id, textContent);
        region.append(Object.assign(document.createElement("p"), { textContent }));
        if (region.childElementCount > MAX_ANNOUNCEMENTS) region.firstChild.remove();
      });
    }
    app.shell.currentChanged.connect(watchCurrentNotebook);
    app.restored.then(watchCurrentNotebook);
  }

  const plugin = { id: "nbsim-verdicts:plugin", autoStart: true, activate };
  (window._JUPYTERLAB ??= {})["nbsim-verdicts"] = {
    init() {},
    get: async () => () => ({ __esModule: true, default: plugin }),
  };
})();
