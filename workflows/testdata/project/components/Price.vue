<template><p>{{ price | won }}</p></template>
