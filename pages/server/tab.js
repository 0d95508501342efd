// Identifies this browser tab to the server. `tab.py` reads the handshake that is sent here.
(() => {
  const STORAGE_KEY = "ensemble-tab";
  const MAX_QUERY_LENGTH = 4000; // nginx rejects a request header over 8 kB

  function loadRecord() {
    try {
      const saved = JSON.parse(sessionStorage.getItem(STORAGE_KEY));
      // "Duplicate tab" copies sessionStorage while the original page is still open.
      if (saved && (!saved.isOpen || document.wasDiscarded)) return saved;
    } catch {
      // Storage is blocked, so each page load is a new tab.
    }
    const bytes = crypto.getRandomValues(new Uint8Array(16));
    return { tabId: Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("") };
  }

  const record = { ...loadRecord(), isOpen: true };

  function saveRecord() {
    const marker = document.querySelector(".ee-upload-marker");
    if (marker) Object.assign(record, marker.dataset);
    try {
      sessionStorage.setItem(STORAGE_KEY, JSON.stringify(record));
    } catch {
      // See loadRecord.
    }
  }

  function encodeHandshake() {
    const query = location.search.length <= MAX_QUERY_LENGTH ? location.search.slice(1) : "";
    const bytes = new TextEncoder().encode(JSON.stringify({ ...record, query }));
    const base64 = btoa(String.fromCharCode(...bytes));
    return `tab.${base64.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "")}`;
  }

  // After a reconnection Streamlit leaves an idle page as it is, even if its session is gone.
  // A popstate event makes it rerun with the address bar's page and query.
  function rerunIfIdle() {
    if (document.querySelector('.stApp[data-test-script-state="notRunning"]')) {
      setTimeout(() => dispatchEvent(new PopStateEvent("popstate")));
    }
  }

  window.WebSocket = class extends WebSocket {
    constructor(url, protocols) {
      if (!String(url).endsWith("/_stcore/stream")) {
        super(url, protocols);
        return;
      }
      saveRecord();
      // Streamlit reads the first three subprotocols by position and ignores the rest.
      const [name, token, sessionId] = protocols;
      super(url, [name, token, sessionId ?? "no-session", encodeHandshake()]);
      if (sessionId) this.addEventListener("open", rerunIfIdle);
    }
  };

  saveRecord();
  addEventListener("pagehide", () => {
    record.isOpen = false;
    saveRecord();
  });
  // A hidden tab can be discarded without a pagehide event.
  document.addEventListener("visibilitychange", saveRecord);
  // A page from the back/forward cache holds a session that a later page load has superseded.
  addEventListener("pageshow", (event) => event.persisted && location.reload());
})();
