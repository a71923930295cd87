// A JupyterLab extension that autosaves every few seconds, and reloads a document that changed on
// disk. It has no imports, so it needs no build step.
//
// JupyterLab's `autosaveInterval` setting is not a substitute. Its SaveHandler raises the interval
// to ten times the duration of the last save, which is long for a notebook that holds films, and
// no setting reloads a stale tab.
(() => {
  const SAVE_INTERVAL_MS = 4000;
  const RETRY_DELAY_MS = 8000; // a failed save opens a dialog, which takes time to read

  // Serializes the saves and reloads of one document.
  class DocumentSynchronizer {
    #queue = Promise.resolve();
    #pendingCount = 0;
    #lastFailureTime = -Infinity;

    constructor(context, contents) {
      this.context = context;
      this.contents = contents;
      // The only override of JupyterLab's behaviour. If two saves overlap, the second mistakes the
      // first for an external edit and opens the "File Changed" dialog. The `saveState` signal can
      // report a save but not defer one, so Ctrl+S and the built-in autosave must join the queue.
      const save = context.save.bind(context);
      context.save = () => this.#enqueue(save);
    }

    synchronize(isVisible) {
      const { context } = this;
      const hasFailedRecently = performance.now() - this.#lastFailureTime < RETRY_DELAY_MS;
      if (this.#pendingCount || !context.isReady || hasFailedRecently) return;
      if (context.model.dirty && context.contentsModel.writable) context.save();
      else if (isVisible) this.#enqueue(() => this.#reloadIfStale().catch(() => {}));
    }

    #enqueue(task) {
      this.#pendingCount++;
      const result = this.#queue.then(task).finally(() => this.#pendingCount--);
      this.#queue = result.catch(() => (this.#lastFailureTime = performance.now()));
      return result;
    }

    // A tab without unsaved changes tracks the file, so that it cannot later save an old version.
    async #reloadIfStale() {
      if (!(await this.#differsOnDisk("last_modified"))) return; // cheaper than hashing
      const isStale = await this.#differsOnDisk("hash", { hash: true });
      if (isStale && !this.context.model.dirty) await this.context.revert();
    }

    async #differsOnDisk(field, options) {
      const file = await this.contents.get(this.context.path, { content: false, ...options });
      return file[field] != this.context.contentsModel[field];
    }
  }

  function activate(app) {
    const synchronizers = new WeakMap();

    function synchronizeDocuments() {
      if (!app.commands.isToggled("docmanager:toggle-autosave")) return;
      for (const widget of app.shell.widgets("main")) {
        const { context } = widget;
        if (!context?.save) continue;
        if (!synchronizers.has(context)) {
          synchronizers.set(context, new DocumentSynchronizer(context, app.serviceManager.contents));
        }
        synchronizers.get(context).synchronize(widget.isVisible && !document.hidden);
      }
    }

    app.restored.then(() => {
      setInterval(synchronizeDocuments, SAVE_INTERVAL_MS);
      app.shell.currentChanged.connect(synchronizeDocuments);
      document.addEventListener("visibilitychange", synchronizeDocuments);
      app.commands.commandExecuted.connect((_, { id }) => {
        if (id === "filemenu:shutdown") synchronizeDocuments();
      });
    });
  }

  const plugin = { id: "nbsim-saving:plugin", autoStart: true, activate };
  // JupyterLab loads a prebuilt extension as a webpack module federation container.
  (window._JUPYTERLAB ??= {})["nbsim-saving"] = {
    init() {},
    get: async () => () => ({ __esModule: true, default: plugin }),
  };
})();
