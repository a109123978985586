import { layout, type Shape } from "./layout";

onmessage = ({ data }: MessageEvent<Shape>) => postMessage(layout(data));
