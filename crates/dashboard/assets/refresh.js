// Keeps the parts of the page that are marked `data-live` up to date. No text field is inside one.

const REFRESH_MS = 3000;
const PATIENCE_MS = 15000;

const toggle = /** @type {HTMLInputElement} */ (document.getElementById('refreshing'));
const stale = /** @type {HTMLElement} */ (document.getElementById('stale'));
const isError = document.querySelector('[data-recovers]') !== null;
let updatedAt = new Date();
let isPressing = false;

/**
 * What a link or a button does, which identifies it from one refresh to the next.
 * @param {Element} control
 * @returns {string | null}
 */
function purpose(control) {
  return control.getAttribute('href') ?? control.getAttribute('value');
}

/**
 * Replaces what is in a part, unless its text is being selected, and puts the focus back.
 * @param {HTMLElement} part
 * @param {HTMLElement} fresh
 * @returns {void}
 */
function update(part, fresh) {
  const selection = getSelection();
  const isSelected = selection?.type === 'Range' && selection.containsNode(part, true);
  if (isSelected || part.innerHTML === fresh.innerHTML) return;

  // The notice of a change speaks of the state that followed it.
  if (part.dataset.live === 'state') document.getElementById('notice')?.remove();

  const focused = document.activeElement;
  if (!focused || focused === part || !part.contains(focused)) {
    part.replaceChildren(...fresh.childNodes);
    return;
  }
  /** @type {() => HTMLElement[]} */
  const alike = () =>
    [.../** @type {NodeListOf<HTMLElement>} */ (part.querySelectorAll('a, button:enabled'))].filter(
      (control) => purpose(control) === purpose(focused),
    );
  const place = alike().indexOf(/** @type {HTMLElement} */ (focused));
  part.replaceChildren(...fresh.childNodes);
  part.tabIndex = -1;
  (alike()[place] ?? part).focus({ preventScroll: true });
}

/** @returns {Promise<void>} */
async function refresh() {
  const response = await fetch(location.origin + location.pathname + location.search, {
    headers: { 'Evenkeel-Refresh': '1' },
    // A redirect leads to a login.
    redirect: 'error',
    signal: AbortSignal.timeout(PATIENCE_MS),
  });
  const page = new DOMParser().parseFromString(await response.text(), 'text/html');
  if (isError) {
    if (response.ok) location.reload();
    return;
  }
  if (!response.ok || !page.getElementById('stale')) {
    throw new Error(page.querySelector('[role=alert]')?.textContent ?? `The server answered ${response.status}.`);
  }
  // A click is lost if its target is replaced between press and release.
  if (isPressing) return;
  for (const part of /** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll('[data-live]'))) {
    const fresh = page.getElementById(part.id);
    if (fresh) update(part, fresh);
  }
  updatedAt = new Date();
  stale.textContent = '';
}

/** @returns {Promise<void>} */
async function keepRefreshing() {
  if (toggle.checked && !document.hidden) {
    await refresh().catch((/** @type {Error} */ error) => {
      stale.textContent = `Not updated since ${updatedAt.toLocaleTimeString()}. ${error.message}`;
    });
  }
  setTimeout(keepRefreshing, REFRESH_MS);
}

for (const type of ['pointerdown', 'pointerup', 'pointercancel', 'contextmenu']) {
  addEventListener(type, () => {
    isPressing = type === 'pointerdown';
  });
}

// The second click of a double click would send the form again, or land on the next page.
addEventListener('click', (event) => {
  if (event.detail > 1 && event.target instanceof HTMLButtonElement) event.preventDefault();
});

// A page that the browser has kept comes back with what was typed to leave it, which its list does not show.
addEventListener('pageshow', (event) => {
  if (event.persisted) /** @type {HTMLFormElement | null} */ (document.querySelector('form[role=search]'))?.reset();
});

// Reloading or coming back should neither announce a change again, nor send a form that was refused.
const address = new URL(location.href);
address.searchParams.delete('done');
history.replaceState(null, '', (address.search || address.pathname) + address.hash);

if (isError || document.querySelector('[data-live]:not(#changes)')) {
  toggle.parentElement?.removeAttribute('hidden');
  setTimeout(keepRefreshing, REFRESH_MS);
}
