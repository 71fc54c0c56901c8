#!/usr/bin/env node
import { runExtension } from "kodelet/runtime";
import extension from "./extension.js";

void runExtension(extension);
