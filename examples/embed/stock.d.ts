/** How many of an item are on the shelves. main.go defines it. */
declare global {
  function stock(item: string): Promise<number>
}

export {}
