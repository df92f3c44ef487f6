import type Picomatch from "picomatch";
import type * as Tinyglobby from "tinyglobby";

// Few configs hold a glob, and these libraries are slow to load.

export const globbing = (): typeof Tinyglobby => require("tinyglobby");
export const picomatch = (): typeof Picomatch => require("picomatch");
