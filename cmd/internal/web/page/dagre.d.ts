// index.html loads this as a global.
declare const dagre: any
