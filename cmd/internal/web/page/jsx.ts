// What JSX compiles to. The bundler gives these to every file.

export { Fragment, h } from 'preact'
