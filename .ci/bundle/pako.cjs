// What isomorphic-git uses of pako. Node's zlib is several times as fast, but cannot inflate piece by piece in one turn.
const { deflateSync, inflateSync } = require("node:zlib");
const { Inflate } = require("../../node_modules/pako/lib/inflate.js");

module.exports = { Inflate, deflate: deflateSync, inflate: inflateSync };
