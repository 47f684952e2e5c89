<template><button @click.native="add">담기</button></template>
