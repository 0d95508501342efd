// Scrolls to the element with the key `data.key`, or to the top of the page. See scrolling.py.
const TIMEOUT_MS = 10_000;
const MIN_VISIBLE_FRACTION = 0.75;
// While any of these exists, elements can still move.
const PENDING_LAYOUT = [
  '[data-testid="stApp"]:not([data-test-script-state="notRunning"])',
  '[data-testid="stMain"] :is([data-stale="true"], [data-testid="stSkeleton"])',
].join();

function scrollToKey(key) {
  const main = document.querySelector('[data-testid="stMain"]');
  const target = key && main.querySelector(`.st-key-${key}`);
  if (!target) return main.scrollTo({ top: 0 });
  const { top, height } = target.getBoundingClientRect();
  const headerBottom = document.querySelector(".stAppHeader").getBoundingClientRect().bottom;
  if (top < headerBottom || top + MIN_VISIBLE_FRACTION * height > innerHeight) {
    // Centering also shows the text above the element.
    target.scrollIntoView({ block: height < innerHeight - 2 * headerBottom ? "center" : "start" });
  }
}

let lastRequestId = null;

export function mountScroll(_component, data) {
  if (lastRequestId === data.id) return; // a theme change runs this again
  lastRequestId = data.id;
  const deadline = performance.now() + TIMEOUT_MS;
  const scrollWhenStable = () => {
    if (!document.querySelector(PENDING_LAYOUT)) scrollToKey(data.key);
    else if (performance.now() < deadline) requestAnimationFrame(scrollWhenStable);
  };
  requestAnimationFrame(scrollWhenStable);
}
