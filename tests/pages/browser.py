def settled(page):
    """The page's text, once it has loaded."""
    page.wait_for_selector("main[aria-busy=false] h1, #problem:visible")
    return page.inner_text("body")


def sign_in(page, proxy, api_key, address="overview"):
    page.goto(f"{proxy.url}/anamnesis/#/{address}")
    page.evaluate("sessionStorage.clear()")
    page.reload()
    page.keyboard.type(api_key)
    page.keyboard.press("Enter")
    return settled(page)


def after(page, action):
    """The text of the page that an action leads to."""
    page.evaluate("document.querySelector('main h1')?.remove()")
    action()
    return settled(page)


def overflows(page):
    return page.evaluate("document.documentElement.scrollWidth > innerWidth")
