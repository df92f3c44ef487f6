/** The first variants of a slow test, or with SEGUE_TEST_ALL every one. */
export const firstOf = (variants, count = 1) => (process.env.SEGUE_TEST_ALL ? variants : variants.slice(0, count));
