/** The build and the tests both take such a file as text. */
declare module "*.py?raw" {
  const source: string;
  export default source;
}
