// A JupyterLab extension for written answers.
//
// It enters edit mode when a Markdown cell is double-clicked. JupyterLab shows the cell's source but
// stays in command mode, where a typed sentence runs as shortcuts.
//
// It also shows an answer as typed. As Markdown, `G*M*m` would lose its stars, and `a<b` the rest.
(() => {
  // Matches TEXT_STUB and RELEASED_TEXT_STUB in authoring/derivation.py.
  const PLACEHOLDER = /\*Double-click here, .*type your answer\.\*/;
  // Matches _PASTED_PICTURE in grading/__init__.py.
  const PASTED_PICTURE = /!\[([^\]\n]*)\]\((attachment:[^)\s]+)\)/g;

  // An IMarkdownParser. JupyterLab typesets $...$ around it, and then resolves the attachments.
  const answerParser = {
    async render(source) {
      const markup = source
        .replace(/[&<>"]/g, character => `&#${character.charCodeAt(0)};`)
        .replace(PLACEHOLDER, text => `<em>${text.slice(1, -1)}</em>`)
        .replace(PASTED_PICTURE, '<img alt="$1" src="$2">');
      return `<p>${markup}</p>`;
    },
  };

  function showAnswersAsTyped(notebook) {
    for (const { model, ready, renderer } of notebook.widgets) {
      const isAnswer = model.type === "markdown" && model.getMetadata("nbgrader")?.solution;
      if (!isAnswer || renderer.markdownParser === answerParser) continue;
      renderer.markdownParser = answerParser;
      renderer.node.style.whiteSpace = "pre-wrap";
      // The cell may have been rendered already.
      ready.then(() => renderer.renderModel({ data: { "text/markdown": model.sharedModel.getSource() }, metadata: {} }));
    }
  }

  function editCell(notebook, cell) {
    notebook.mode = "edit";
    const { editor } = cell;
    const match = PLACEHOLDER.exec(cell.model.sharedModel.getSource());
    if (!match) return;
    // Typing then replaces the placeholder.
    const [start, end] = [match.index, match.index + match[0].length].map(offset => editor.getPositionAt(offset));
    editor.setSelection({ start, end });
  }

  function activate(app) {
    app.docRegistry.addWidgetExtension("Notebook", {
      createNew({ content }) {
        content.model.cells.changed.connect(() => showAnswersAsTyped(content));
        showAnswersAsTyped(content); // a second view of a notebook starts with its cells
      },
    });
    // JupyterLab's own listener has run by the time that the event bubbles to the document.
    document.addEventListener("dblclick", event => {
      const notebook = app.shell.currentWidget?.content;
      const cell = notebook?.activeCell;
      const isUnrendered = cell?.model.type === "markdown" && !cell.rendered;
      if (isUnrendered && notebook.mode === "command" && event.composedPath().includes(cell.node)) {
        editCell(notebook, cell);
      }
    });
  }

  const plugin = { id: "nbsim-editing:plugin", autoStart: true, activate };
  // JupyterLab loads a prebuilt extension as a webpack module federation container.
  (window._JUPYTERLAB ??= {})["nbsim-editing"] = {
    init() {},
    get: async () => () => ({ __esModule: true, default: plugin }),
  };
})();
