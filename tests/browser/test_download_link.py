"""The link that saving shows."""

NAME = "my orbit 1.mp4"
SAVE = "from nbsim import *\nanimate(simulate(systems.toy_planet()), seconds=0.3).save({!r})"


def test_saved_film_downloads_from_trusted_and_untrusted_notebook(jupyterlab):
    def assert_download(page, trigger):
        with page.expect_download() as download_info:
            trigger()
        assert download_info.value.suggested_filename == NAME
        assert download_info.value.path().read_bytes() == (jupyterlab.directory / NAME).read_bytes()

    with jupyterlab.new(SAVE.format(NAME), "") as notebook:
        notebook.run_cell(0)
        link = notebook.cell(0).locator(".jp-OutputArea a:visible")
        assert link.inner_text() == "Download it"
        assert_download(notebook.page, link.click)
        notebook_json = notebook.page.evaluate("jupyterapp.shell.currentWidget.model.toString()")

    (jupyterlab.directory / "handed in.ipynb").write_text(
        notebook_json, encoding="utf-8"
    )  # so, unsigned
    with jupyterlab.open("handed in.ipynb") as notebook:
        notebook.run_cell(1, SAVE.format("other.mp4"))  # whose trust must not spread
        page, link = notebook.page, notebook.cell(0).locator(".jp-OutputArea a:visible")
        assert link.inner_text() == "Open it"
        link.click()
        page.wait_for_function(f"jupyterapp.shell.currentWidget.title.label == {NAME!r}")
        page.get_by_role("menuitem", name="File", exact=True).click()
        assert_download(page, page.get_by_role("menuitem", name="Download", exact=True).click)
        page.locator(".lm-TabBar-tab", has_text="handed in").click()
