/** The bundler gives an imported page as its text. */
declare module "*.md" {
  const text: string;
  export default text;
}
