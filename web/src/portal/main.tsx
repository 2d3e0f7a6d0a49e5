import { render } from "preact";
import { followLinks } from "../location";
import { Portal } from "./Portal";
import "./portal.css";

followLinks();

const root = document.getElementById("portal");
if (root) render(<Portal />, root);
