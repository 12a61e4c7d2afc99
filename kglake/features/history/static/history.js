// The page shows times in the reader's zone, so the days of its filter begin in that zone too.
"use strict";

document.querySelector('input[name="zone"]').value = Intl.DateTimeFormat().resolvedOptions().timeZone;
