/* The safeguard to take out, if any. It is read when the search starts, so that one verifier serves
 * for them all. */
byte flaw;

inline choose_flaw() {
  c_code { now.flaw = atoi(getenv("FLAW")); }
}
