// Plain words for the service's codes: a headline, and what to do if its `detail` may not say.

const AGAIN = "Try again in a moment.";
const SHORTEN = "Cut it into shorter parts, and send them one by one.";
const OPERATOR = "Try once more. If it happens again, the service's log has the reason.";

const CODES = {
  attempts_exhausted: ["The work kept breaking off", OPERATOR],
  fetch_failed: ["The recording couldn't be fetched"],
  fetch_timed_out: ["The recording couldn't be fetched"],
  file_changed: ["A file has changed since you chose it", "Choose it again."],
  internal_error: ["Something went wrong in the service", OPERATOR],
  invalid_activity: ["The file of turns can't be used"],
  invalid_option: ["That can't be used"],
  invalid_samples: ["The recording is damaged", "Export it again as WAV or FLAC."],
  job_not_found: ["This separation isn't here", "It was deleted, or is someone else's."],
  memory_too_large: ["This would take too much memory", "Try fewer sources or microphones."],
  missing_audio: ["Choose a recording first", "Drop a file here, or try the example."],
  no_spatial_information: [
    "Every channel holds the same sound",
    "Voices are told apart by where they come from.",
  ],
  output_too_large: ["The results would be too large", SHORTEN],
  parts_differ: ["These are not the parts of one take"],
  reference_mismatch: [
    "A reference doesn't match the recording",
    "Each needs the recording's rate, length and channels. You can also leave them out.",
  ],
  request_too_large: ["The upload is too large", `Save it as FLAC. ${SHORTEN}`],
  scoring_too_large: ["There is too much to score", "Leave the references out."],
  silent_input: ["There is nothing to hear"],
  storage_denied: ["The results can't be stored", OPERATOR],
  storage_full: ["The service's disk is full", "Delete past separations, and try again."],
  timed_out: ["The work got stuck", OPERATOR],
  too_few_channels: ["This needs two or more microphones"],
  too_long: ["The recording is too long"],
  too_many_channels: ["There are too many channels", "Send those nearest to the talkers."],
  too_many_jobs: ["Too many separations are waiting", "Let some finish, or cancel them."],
  too_many_requests: ["Too much is going on at once", AGAIN],
  too_much_stored: ["This doesn't fit in your storage"],
  too_much_work: ["This method would take too long", "Choose the best method under Advanced."],
  too_short: ["The recording is too short", "Ten seconds or more work best."],
  truncated_audio: ["The file is cut off"],
  unauthorized: ["Your session had ended", "Nothing was sent. Try it again."],
  unavailable: ["The service is busy or partly down", AGAIN],
  undecodable_audio: ["This file can't be read as audio"],
  undrawable: ["The pictures stopped loading", "Scroll or zoom to try again."],
  unplayable: ["The sound stopped loading", "Press Play to try again."],
  unreachable: ["The service doesn't answer", "Check that it is running and that you are online."],
  unsupported_rate: ["This sample rate isn't supported", "Export it at 48 kHz, and send that."],
  upload_too_slow: ["The upload stalled", "Try again on a steadier connection."],
  url_not_allowed: ["The recording couldn't be fetched"],
  user_not_allowed: ["This service belongs to another user"],
  wrong_owner: ["Someone else has signed in"],
  wrong_key: ["That key isn't accepted", "Copy it again in full, or ask for a new one."],
};

/** The gravest first. */
const WARNINGS = {
  unrelated_input: ["One file seems to be of something else"],
  more_sources: ["There are more talkers than you asked for"],
  weak_separation: ["The voices may still be mixed"],
  uncertain_talkers: ["Some talkers may be mixed up"],
  shared_microphone: ["Two voices share a microphone"],
  silent_microphone: ["Nobody spoke into one microphone"],
  gaps_in_input: ["Parts of the file are missing", "Use an undamaged copy if there is one."],
  channel_dropout: ["A microphone was off", "Check its cable and battery."],
  spare_sources: ["There are fewer voices than you asked for"],
  redundant_channels: ["Some microphones added nothing"],
  format_changes: ["The recording changes its format midway"],
  several_streams: ["The file holds several audio streams", "To use another, export it alone."],
  coarse_output: ["The downloads may hiss", "Choose the wav format under Advanced."],
  narrowband_channel: ["One microphone hears only a part", "A full-range one separates better."],
};

/** These ask nothing of the listener. */
const NOTES = {
  unsynchronized_input: ["The recordings were lined up"],
  dropped_samples: ["A recorder skipped some sound"],
  channel_left_out: ["A channel was left out"],
  no_bleed: ["A voice had a channel to itself"],
  lossy_input: ["The recording was compressed"],
  padded_input: ["The files differ in length"],
  resampled_input: ["The files have different sample rates"],
  output_gain: ["The downloads' volume was adjusted"],
};

/** Above 0 for a warning, and not for a note. One that this page doesn't know is the gravest. */
export function gravity(code) {
  if (code in NOTES) return -Object.keys(NOTES).indexOf(code);
  return Object.keys(WARNINGS).length - Object.keys(WARNINGS).indexOf(code);
}

export function explain(code) {
  const known = CODES[code] ?? WARNINGS[code] ?? NOTES[code];
  const [headline, advice] = known ?? ["Something needs your attention"];
  return { headline, advice };
}

const STAGES = {
  checking: "Checking the recording",
  counting: "Counting the talkers",
  decoding: "Reading the recording",
  encoding: "Writing the tracks",
  fetching: "Fetching the recording",
  measuring: "Checking the recording",
  dereverberating: "Taking out the echo",
  previewing: "Drawing the tracks",
  running: "Getting ready",
  scoring: "Scoring against the references",
  storing: "Saving the results",
  surveying: "Listening through",
  synchronizing: "Lining up the files",
  writing: "Writing the tracks",
};

/** Each method names stages of its own, and to a listener they are all one. */
export const stageName = (stage) => STAGES[stage] ?? "Separating the voices";

export const STATUSES = {
  queued: "Waiting",
  running: "Separating",
  succeeded: "Ready",
  failed: "Failed",
  canceled: "Canceled",
  gone: "Deleted",
};
