"""Reaches a page through the menu, as a person does in a browser."""


def choose(page, entry):
    heading = page.get_by_role("navigation", name="Sections").locator(f'details:has(a:text-is("{entry}"))')
    heading.locator("summary").click()
    heading.get_by_role("link", name=entry, exact=True).click()
